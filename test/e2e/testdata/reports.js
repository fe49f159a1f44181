// Routes that take their time with the event loop free, or blocked. None uses CPU for it.
const { createServer } = require("node:http");

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const ms = Number(searchParams.get("ms"));
  switch (pathname) {
    case "/healthz":
      return response.end("ok\n");
    case "/report":
      return setTimeout(() => response.end("done\n"), ms);
    case "/report-sync":
      block(ms);
      return response.end("done\n");
    default:
      response.writeHead(404).end();
  }
}).listen(Number(process.argv[2]), "127.0.0.1");
