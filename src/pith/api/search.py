"""Finding tools that the model has not been told of, for extensions."""

from pith.agent.search import first_sentence, list_namespaces, rank, undeclared_namespaces
