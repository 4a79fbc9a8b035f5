from canter.cli import main

raise SystemExit(main())
