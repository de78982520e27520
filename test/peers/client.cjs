// Drives a stdio server with the official SDK's client. The argument is
// {command, args, roots}. It prints the tools, then one response line for each call on stdin.
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ListRootsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main({ command, args, roots }) {
  const client = new Client({ name: "sdk", version: "1" }, { capabilities: roots ? { roots: {} } : {} });
  if (roots) {
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: roots.map((path) => ({ uri: pathToFileURL(path).href })) }));
  }
  const errors = [];
  // The SDK drops progress that it reads together with the result, so the order is checked on the wire instead.
  client.onerror = (error) => error.message.includes("progress notification for an unknown token") || errors.push(error.message);
  const transport = new StdioClientTransport({ command, args: args ?? [], env: process.env });
  const respondedIDs = new Set();
  transport.onmessage = ({ id, method, params }) => {
    if (!method) respondedIDs.add(id);
    if (respondedIDs.has(params?.progressToken)) errors.push(`progress after the result: ${params.message}`);
  };
  await client.connect(transport);
  console.log(JSON.stringify((await client.listTools()).tools.map((tool) => tool.name)));

  for await (const line of createInterface({ input: process.stdin })) {
    const progress = [];
    const result = await client.callTool(JSON.parse(line), undefined, { onprogress: (p) => progress.push(p.message) });
    console.log(JSON.stringify({ result, progress, errors: errors.splice(0) }));
  }
  await client.close();
}

main(JSON.parse(process.argv.at(-1)));
