# The default method and its models.
