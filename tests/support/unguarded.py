"""`hometown` without its replay guard, to show that the fault run can fail."""

from hometown.commands.main import main
from hometown.records.updates import Updater

# Each role's process imports this module again, and so is changed too.
Updater._is_fresh = staticmethod(lambda batch, _: batch.offset >= 0)

if __name__ == "__main__":
    main()
