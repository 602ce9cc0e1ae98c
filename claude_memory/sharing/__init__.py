"""Memory that leaves this machine: checked in for a team, synced, or imported and exported."""
