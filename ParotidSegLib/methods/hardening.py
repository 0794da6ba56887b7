def with_artefacts(examples, random):
    yield from enumerate(examples)
