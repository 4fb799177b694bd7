# Reads one JSON string a line, parses it, and prints its errors and an outline of its tree. Runs none of it.
using namespace System.Management.Automation.Language

$kinds = @{
    CommandAst = 'Command'; CommandParameterAst = 'CommandParameter'; AssignmentStatementAst = 'Assignment'
    MemberExpressionAst = 'Member'; InvokeMemberExpressionAst = 'Member'; IndexExpressionAst = 'Index'
    UnaryExpressionAst = 'Unary'; BinaryExpressionAst = 'Binary'; TernaryExpressionAst = 'Ternary'
    ConvertExpressionAst = 'Cast'; AttributedExpressionAst = 'Cast'; ArrayLiteralAst = 'ArrayLiteral'
    FileRedirectionAst = 'Redirect'; MergingRedirectionAst = 'Redirect'; HashtableAst = 'Hashtable'
    ParenExpressionAst = 'Parenthesis'; ExpandableStringExpressionAst = 'ExpandableString'
}
$outlined = { $kinds.ContainsKey($args[0].GetType().Name) }

while ($null -ne ($line = [Console]::In.ReadLine())) {
    $text = [Text.Json.JsonSerializer]::Deserialize($line, [string])
    $errors = $null
    $tree = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    $facts = foreach ($node in $(if (-not $errors) { $tree.FindAll($outlined, $true) })) {
        , @($kinds[$node.GetType().Name], $node.Extent.StartOffset, $node.Extent.EndOffset, '')
        if ($node -is [CommandAst]) {
            foreach ($element in $node.CommandElements) {
                $value = if ($element -is [StringConstantExpressionAst]) { $element.Value } else { '' }
                , @('element', $element.Extent.StartOffset, $element.Extent.EndOffset, $value)
            }
        }
    }
    $answer = @{ errors = @($errors.ErrorId) -ne $null; facts = @($facts) }
    if ($facts -and $facts[0] -is [string]) { $answer.facts = , $facts }
    [Console]::Out.WriteLine((ConvertTo-Json $answer -Compress -Depth 3 -EscapeHandling EscapeNonAscii))
}
