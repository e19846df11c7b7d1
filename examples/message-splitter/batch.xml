<?xml version="1.0" encoding="UTF-8"?>
<Batch>
  <Order id="1"><Region>EU</Region><Amount>120.50</Amount></Order>
  <Order id="2"><Region>US</Region><Amount>75</Amount></Order>
  <Order id="3"><Region>UK</Region><Amount>25000</Amount></Order>
  <Order id="4"><Region>EU</Region><Amount>a lot</Amount></Order>
  <Order id="5"><Region>UK</Region><Amount>9.99</Amount></Order>
</Batch>
