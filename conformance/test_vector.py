"""memory_vector and recall by embedding, through the real process."""


def attach(server, capsule, embedding):
    return server.call("vector", capsule_id=capsule, embedding=embedding, model_tag="small")


def test_a_vector_is_attached_replaced_listed_and_retracted(server, wire):
    capsule = server.add("We deploy with Argo")
    wire(
        [
            attach(server, capsule, [1, 0]),
            attach(server, capsule, [0.5, 0.5]),
            server.call("vector"),
            server.call("vector", id=capsule, retract=True),
            server.call("vector"),
        ]
    )


def test_the_two_lanes_are_fused(server, wire):
    attach(server, server.add("Releases are rolled out gradually"), [1, 0])
    attach(server, server.add("We deploy with Argo"), [3, 4])
    wire(server.call("retrieve", terms=["deploy"], query_embedding=[1, 0]))


def test_a_server_sees_what_another_process_attached(server):
    first, second = server.add("alpha"), server.add("beta")
    attach(server, first, [1, 0])
    assert server.found("none", query_embedding=[0, 1]) == []
    arguments = f'{{"id": "{second}", "embedding": [0, 1], "model_tag": "small"}}'
    server.sandbox.run("call", "memory_vector", arguments)
    assert server.found("none", query_embedding=[0, 1]) == [second]


def test_an_embedding_of_another_size_is_refused(server):
    attach(server, server.add("alpha"), [1, 0])
    other = server.add("beta")
    error = server.error("vector", id=other, embedding=[1, 0, 0], model_tag="small")
    assert error["code"] == "invalid_value"
    assert server.call("vector")["total"] == 1
