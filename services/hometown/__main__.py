"""`python -m hometown`."""

from hometown.commands.main import main

if __name__ == "__main__":
    main()
