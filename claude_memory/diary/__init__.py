"""The diary, which is the first tier of memory: one Markdown entry for each session, with captured lines and notes."""
