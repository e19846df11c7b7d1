<?xml version="1.0" ?>
<Order id="A-####" channel="web">
    <Customer>
        <Id>####</Id>
        <Name>Harbour Supplies ####</Name>
        <Email>buyer####@example.org</Email>
        <Address>
            <Street>#### Quay Road</Street>
            <City>Vigo</City>
            <Postcode>36201</Postcode>
            <Country>ES</Country>
        </Address>
    </Customer>
    <Placed>2026-03-14T09:41:05</Placed>
    <Currency>EUR</Currency>
    <Line>
        <Sku>ROPE-20</Sku>
        <Quantity>3</Quantity>
        <Price>12.50</Price>
    </Line>
    <Line>
        <Sku>LAMP-01</Sku>
        <Quantity>1</Quantity>
        <Price>####.00</Price>
    </Line>
    <Note>Leave at the gate &amp; ring twice</Note>
</Order>
