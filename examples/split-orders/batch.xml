<Batch id="B-7">
  <Order id="1"><Customer>Harbour Supplies</Customer><Line><Quantity>3</Quantity><Price>12.50</Price></Line></Order>
  <Order id="2" priority="high"><Customer>North Quay</Customer><Line><Quantity>1</Quantity><Price>48.00</Price></Line><Line><Quantity>10</Quantity><Price>0.35</Price></Line></Order>
  <Order id="3"><Customer>Pilot Station</Customer><Line><Quantity>2</Quantity><Price>7.25</Price></Line></Order>
</Batch>
