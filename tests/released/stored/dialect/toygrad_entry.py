from analyzers.dialects.registry import DialectEntry

ENTRY = DialectEntry("toygrad", "toygrad_dialect", (".py",), ("toygrad",), r"Node\)|rule\b", ("toygrad",))
