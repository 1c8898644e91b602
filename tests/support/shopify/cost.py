"""What a query could cost, by the rule that Shopify documents.

An object costs 1, a connection 2 and its page size times one node, an abstract type as much as its dearest
member, and a mutation 10.
"""

from graphql import FieldNode, get_named_type, is_leaf_type


def requested_cost(schema, operation):
    root = schema.get_root_type(operation.operation)
    return _cost(schema, root, operation.selection_set) + (9 if root is schema.mutation_type else 0)


def _cost(schema, parent, selection_set):
    fields = [one for one in selection_set.selections if isinstance(one, FieldNode)]
    fragments = [one for one in selection_set.selections if not isinstance(one, FieldNode)]
    members = (
        _cost(schema, schema.get_type(one.type_condition.name.value), one.selection_set) for one in fragments
    )
    return sum(_field(schema, parent, one) for one in fields) + max(members, default=0)


def _field(schema, parent, node):
    if node.name.value in ("__typename", "pageInfo"):
        return 0
    kind = get_named_type(parent.fields[node.name.value].type)
    if is_leaf_type(kind):
        return 0
    within = _cost(schema, kind, node.selection_set)
    if kind.name.endswith("Connection"):
        return 2 + within * next(int(one.value.value) for one in node.arguments if one.name.value == "first")
    return within + (not kind.name.endswith("Edge"))
