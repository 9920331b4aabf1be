from baselift.cli import run

run()
