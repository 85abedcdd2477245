from spatial_dtr.cli.main import main

main()
