<Order>
  <Id>A-1042</Id>
  <Customer>Bolts, Nuts &amp; Co</Customer>
  <Placed>2031-04-09</Placed>
  <Line><Sku>M6-BOLT</Sku><Quantity>200</Quantity><Price>0.12</Price></Line>
  <Line><Sku>WRENCH-10</Sku><Quantity>2</Quantity><Price>14.50</Price></Line>
</Order>
