def describe(s):
    raise NotImplementedError
