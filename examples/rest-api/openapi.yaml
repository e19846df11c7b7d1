openapi: 3.0.3
info:
  title: Notes
  version: "1"
servers:
  - url: /v1
paths:
  /notes:
    get:
      operationId: listNotes
      parameters:
        - { name: containing, in: query, schema: { type: string } }
      responses:
        "200": { description: The notes from the oldest }
    post:
      operationId: addNote
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses:
        "201": { description: The new note }
        "400": { description: The body is not JSON with a text }
  /notes/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: integer } }
    get:
      operationId: getNote
      responses:
        "200": { description: The note }
        "404": { description: There is no such note }
    delete:
      operationId: deleteNote
      responses:
        "204": { description: The note is gone }
