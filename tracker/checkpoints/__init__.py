"""Checkpoints: what an agent changed, kept so that it can be taken back.

Events come in through `following`. A call's way is `forecast` (what to watch), `before` (save it) and `after`
(what changed, and by whom), with `unfinished` for calls that report no end. Its result waits in `tasks` until
`closing` makes an entry of the `log`, and `publishing` the commits and `notes`. The way back is `undo` or
`rollback`, which make `plans`, and `restoring`, which carries one out. Contents are in `copies`.
"""
