from uncurse.cli.app import main

main()
