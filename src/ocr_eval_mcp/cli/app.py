def run():
    import asyncio
    from ocr_eval_mcp.server.app import serve_stdio
    from ocr_eval_mcp.settings import load_settings

    asyncio.run(serve_stdio(load_settings()))
