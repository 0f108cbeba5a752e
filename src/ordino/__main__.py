from ordino.cli.entry import main

main()
