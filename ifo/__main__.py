from ifo.cli import main

main()
