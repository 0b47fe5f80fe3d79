"""Which kernels a source tree registers, for which backend and dtype, read without a build.

`read_inventory` scans a tree, and the other functions are views of what it returns.
"""

from typing import TYPE_CHECKING

from kernelwright.core.lazy import lazy_exports

if TYPE_CHECKING:
    from kernelwright.scan.dialect import Dialect as Dialect
    from kernelwright.scan.inventory import read_inventory as read_inventory
    from kernelwright.scan.model import Inventory as Inventory
    from kernelwright.scan.model import Kernel as Kernel
    from kernelwright.scan.model import Param as Param
    from kernelwright.scan.model import Signature as Signature
    from kernelwright.scan.profiles import Profile as Profile
    from kernelwright.scan.profiles import read_profile as read_profile
    from kernelwright.scan.signature_table import SignatureTable as SignatureTable
    from kernelwright.scan.signature_table import read_signatures as read_signatures
    from kernelwright.scan.views.answers import Answer as Answer
    from kernelwright.scan.views.answers import explain_kernel as explain_kernel
    from kernelwright.scan.views.changes import Change as Change
    from kernelwright.scan.views.changes import Difference as Difference
    from kernelwright.scan.views.checks import check_kernels as check_kernels
    from kernelwright.scan.views.comparison import diff_inventories as diff_inventories
    from kernelwright.scan.views.json_listing import inventory_json as inventory_json
    from kernelwright.scan.views.listing import inventory_csv as inventory_csv
    from kernelwright.scan.views.listing import inventory_table as inventory_table
    from kernelwright.scan.views.questions import Question as Question
    from kernelwright.scan.views.questions import read_question as read_question
    from kernelwright.scan.views.revisions import read_revision as read_revision
    from kernelwright.scan.views.selection import select_kernels as select_kernels
    from kernelwright.scan.views.support_matrix import inventory_html as inventory_html
    from kernelwright.scan.views.support_matrix import inventory_markdown as inventory_markdown
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "dialect": ["Dialect"],
            "inventory": ["read_inventory"],
            "model": ["Inventory", "Kernel", "Param", "Signature"],
            "profiles": ["Profile", "read_profile"],
            "signature_table": ["SignatureTable", "read_signatures"],
            "views.listing": ["inventory_csv", "inventory_table"],
            "views.json_listing": ["inventory_json"],
            "views.selection": ["select_kernels"],
            "views.support_matrix": ["inventory_html", "inventory_markdown"],
            "views.checks": ["check_kernels"],
            "views.changes": ["Change", "Difference"],
            "views.comparison": ["diff_inventories"],
            "views.revisions": ["read_revision"],
            "views.answers": ["Answer", "explain_kernel"],
            "views.questions": ["Question", "read_question"],
        },
    )
