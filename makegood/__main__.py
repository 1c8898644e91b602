from makegood.cli import main

main()
