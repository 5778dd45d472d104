"""The entry point. Every worker imports this module again, so it imports nothing until it is called."""


def main() -> None:
    from ocr_eval_mcp.cli.app import run

    run()


if __name__ == "__main__":
    main()
