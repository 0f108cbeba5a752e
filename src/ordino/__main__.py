from ordino._cli import main

main()
