"""The stages that change a store's current themes: a new fit, an edit, an update and a naming."""
