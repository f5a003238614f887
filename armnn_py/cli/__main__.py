from armnn_py.cli import main

raise SystemExit(main())
