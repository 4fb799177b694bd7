"""This package stores file contents. Callers put and get a content by its name, and never see a path.

A name is the content's SHA-256, its digest. Only a large file that was taken in without being read has
another. `docs/store.md` has the design and the format. The modules are:

    batches     puts contents, each in the way that suits its size
    contents    reads them, wherever they are
    loose       plain files: what a hook has just saved, and clones
    packed      chunks and compression, over `packs` (the files) and `index` (where each record is)
    leases      keeps a content until a record names it
    room        the store's size, its limit, and how much one project may add

`references`, `census` and `repacking` are for upkeep, which imports them by name. An ordinary edit loads
neither them nor `packed`, since SQLite and the codecs would add a third to a hook's time.
"""

from tracker.checkpoints.store.copies.batches import Batch as Batch
from tracker.checkpoints.store.copies.batches import put as put
from tracker.checkpoints.store.copies.contents import can_rely_on as can_rely_on
from tracker.checkpoints.store.copies.contents import digest_of_copy as digest_of_copy
from tracker.checkpoints.store.copies.contents import has as has
from tracker.checkpoints.store.copies.contents import is_loose as is_loose
from tracker.checkpoints.store.copies.contents import is_sound as is_sound
from tracker.checkpoints.store.copies.contents import open_copy as open_copy
from tracker.checkpoints.store.copies.contents import shown_file as shown_file
from tracker.checkpoints.store.copies.contents import size_of as size_of
from tracker.checkpoints.store.copies.contents import write_out as write_out
from tracker.checkpoints.store.copies.layout import DamagedCopy as DamagedCopy
from tracker.checkpoints.store.copies.layout import new_scratch_path as new_scratch_path
from tracker.checkpoints.store.copies.layout import packs_stamp as packs_stamp
from tracker.checkpoints.store.copies.layout import scratch_folder as scratch_folder
from tracker.checkpoints.store.copies.leases import in_use as in_use
from tracker.checkpoints.store.copies.loose import can_move_in as can_move_in
from tracker.checkpoints.store.copies.loose import move_in as move_in
from tracker.checkpoints.store.copies.loose import name_without_reading as name_without_reading
from tracker.checkpoints.store.copies.room import NoRoom as NoRoom
from tracker.checkpoints.store.copies.room import Room as Room
from tracker.checkpoints.store.copies.room import mind_spare as mind_spare
from tracker.checkpoints.store.copies.room import store_limit as store_limit
from tracker.checkpoints.store.copies.room import used_bytes as used_bytes
