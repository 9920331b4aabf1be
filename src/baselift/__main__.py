from baselift.cli import main

raise SystemExit(main())
