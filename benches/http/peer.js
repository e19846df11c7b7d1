// The same transformation as the module Price in orders.esql, on Node's own HTTP server.
const http = require("node:http");

function price(order) {
  let total = 0;
  const lines = order.items.map((item) => {
    const cents = item.quantity * item.cents;
    total += cents;
    return { sku: item.sku, cents };
  });
  return { id: order.id, customer: order.customer.name.toUpperCase(), city: order.customer.address.city, lines, total };
}

const server = http.createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const body = JSON.stringify(price(JSON.parse(Buffer.concat(chunks).toString())));
    response.writeHead(200, { "Content-Type": "application/json; charset=utf-8", "Content-Length": Buffer.byteLength(body) });
    response.end(body);
  });
});
server.listen(0, "127.0.0.1", () => console.error(`listening on http://127.0.0.1:${server.address().port}`));
