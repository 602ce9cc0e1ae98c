"""Memory that leaves this machine: checked in for a team, synced between machines, or imported and exported."""
