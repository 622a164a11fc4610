class InvalidCertificate(ValueError):
    """The file does not prove what it claims."""


def verify(file: object) -> str:
    raise NotImplementedError
