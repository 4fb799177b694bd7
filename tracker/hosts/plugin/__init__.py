"""What OpenCode and its fork Kilo share: a JavaScript plugin that runs our hook, and sessions in SQLite."""
