from claude_memory.entry import main

main()
