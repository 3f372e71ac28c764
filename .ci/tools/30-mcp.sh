# Real MCP servers, and the browser that two of them drive.
npm_programs mcp @modelcontextprotocol/server-everything@2026.8.31 @playwright/mcp@0.0.88 chrome-devtools-mcp@1.17.0
debian_programs chromium
