"""One store on several machines, through a git remote of the user's."""
