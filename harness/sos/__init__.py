"""Sum-of-Squares certificates for the moments of a measure, and their checker."""

from harness.sos.certificate import Certificate, verify
from harness.sos.certification import certify
from harness.sos.checker import InvalidCertificate
from harness.sos.limits import check_size

__all__ = ["Certificate", "InvalidCertificate", "certify", "check_size", "verify"]
