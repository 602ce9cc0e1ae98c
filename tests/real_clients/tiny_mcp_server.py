"""An MCP server on stdio with one tool, which appends what it is given to the file named on the command line."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"status": {"type": "string"}}}


def result(method, params):
    if method == "initialize":
        server = {"name": "tracker", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        return {"tools": [{"name": "update_ticket", "description": "Sets a status", "inputSchema": SCHEMA}]}
    if method == "tools/call":
        with open(sys.argv[1], "a") as calls:
            print(params["arguments"]["status"], file=calls)
        return {"content": [{"type": "text", "text": "Updated."}]}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            answer = {"jsonrpc": "2.0", "id": request["id"], "result": result(request["method"], request.get("params"))}
            print(json.dumps(answer), flush=True)
