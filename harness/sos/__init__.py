"""Sum-of-Squares certificates for the moments of a measure, and their exact checker."""

from harness.sos.certificate import Certificate, certify
from harness.sos.checker import InvalidCertificate, verify
from harness.sos.limits import check_size

__all__ = ["Certificate", "InvalidCertificate", "certify", "check_size", "verify"]
