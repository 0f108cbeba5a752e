from ordino._drafts import draft_of

__all__ = ["draft_of"]
