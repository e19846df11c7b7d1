<?xml version="1.0" encoding="UTF-8"?>
<Order id="A-1042">
  <Customer>Harbour Supplies</Customer>
  <Placed>2026-03-14</Placed>
  <Line><Sku>ROPE-20</Sku><Quantity>3</Quantity><Price>12.50</Price></Line>
  <Line><Sku>LAMP-01</Sku><Quantity>1</Quantity><Price>48.00</Price></Line>
</Order>
