"""Works out what a Bash or PowerShell command line would run and write, without running it. Start at command.py."""
