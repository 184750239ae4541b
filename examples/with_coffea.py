"""Makaira's outputs in coffea, whose EDM4hep schema expects the split branches of a TTree.

    events = nano_events("pfos.edm4hep.root")
    events.PFOs.pt, events.PFOs.Map_Relation("clusters", "Clusters").E

It needs coffea alone. The whole file is read, without its links, subsets and plain numbers.
"""

import awkward as ak
import uproot
from coffea.nanoevents import EDM4HEPSchema, NanoEventsFactory


class _Branches(dict):
    metadata = None


def _leaves(name, array):
    """A branch for each member, under the name that ROOT would give it."""
    for field in array.fields:
        if array[field].fields:
            yield from _leaves(f"{name}.{field}", array[field])
        else:
            yield f"{name}.{field}", array[field]


def nano_events(path):
    with uproot.open(path) as file:
        stored, uuid = file["events"].arrays(), str(file.file.uuid)
        table = file["podio_metadata"]["events___CollectionTypeInfo"].array()[0]
    table = table[ak.str.starts_with(table.dataType, "edm4hep::") & ~table.isSubset]
    types = {row.name: row.dataType.removeprefix("edm4hep::").removesuffix("Collection") for row in table}
    branches = _Branches()
    branches.metadata = {"uuid": uuid, "num_rows": len(stored), "object_path": "events"}
    for name in stored.fields:
        if name in types or (name.removeprefix("_").rpartition("_")[0] in types and name.startswith("_")):
            leaves = {f"{name}/{leaf}": ak.to_packed(values) for leaf, values in _leaves(name, stored[name])}
            branches |= leaves or {name: stored[name]}

    class Schema(EDM4HEPSchema):
        extra_mixins = EDM4HEPSchema.extra_mixins | types

    return NanoEventsFactory.from_preloaded(branches, schemaclass=Schema).events()
