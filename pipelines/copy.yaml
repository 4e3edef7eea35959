description: Read the model and write it again, with no passes
steps: []
