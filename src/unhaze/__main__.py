from unhaze.cli.main import main

main()
