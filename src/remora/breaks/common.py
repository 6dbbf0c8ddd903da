"""Names that many classes and libraries have, so that a use of one says nothing about whose it is."""

import builtins

_WORDS = """
about accept action actions active adapter after agent alias aliases application apply args argument arguments array
assert attach attributes attrs auth author available backend base before begin bind block body buffer build builder
cache call callback cancel capacity category catch channel char check child children choices clean client clone close
code collect color column columns command comment commit compare complete config configure connect connected connection
constructor contains content contents context convert cookie cookies core create created current cursor data database
date debug default defaults delay delete depth describe description destroy detail details direction disable disabled
disconnect dispatch display dispose document domain done download draw dump dumps duration edit element elements email
emit empty enable enabled encoding engine enter entries entry environ equal equals error errors event events every
exception exclude execute exists expect expected expires export extension extensions extra factory fail fatal fetch
field fields file filename files fill finally finish first flag flags flat flush font form forward frame from func
function group groups handle handler handlers head header headers height helpers hidden history host hostname href html
icon image includes info init initial initialize inner insert instance into invoke item json kind kwargs label labels
language last layout left length level limit line lines link links listen load loader loads locale location lock logger
login logout loop main manager mark match matches merge message messages meta metadata method methods mode model models
module move name names namespace node nodes none note number objects offset option options order origin other output
owner page pages param parameters params parent parents parse parser part parts password patch path paths pattern
pause payload peek platform pool port position post prefix prepare previous printf println priority process profile
promise properties props protocol provider proxy push query queue random read reader readline readlines ready reason
receive record recv redirect reduce refresh register registry reject release reload rename render reply report request
require required reset resolve resource response result results resume retry right role rollback root route router
routes rows rule rules save scale schema scheme scope search second section secure seek select selected send sender
serialize server service session settings setup shape shift show shutdown signal size sleep socket some source span
splice stack start state stats status stderr stdin stdout step stop storage store stream string style styles submit
subject subscribe success suffix summary sync table tags target task tasks teardown tell template test text then theme
time timeout timestamp timezone token tokens total trace transform transport tree trigger trim truncate types unit
unlock unwrap updated urls user username users utils valid validate value variables verbose verify version view views
visible visit wait warn warning weight where widget width window word wrap write writer year
add_argument as_dict as_view base_url class_name content_length content_type created_at file_name form_class
form_valid from_dict from_json full_clean get_absolute_url get_context_data get_form get_name get_object get_queryset
get_success_url get_value is_active is_authenticated is_empty is_valid max_length set_value success_url template_name
to_dict to_json to_string updated_at verbose_name
add_event_listener for_each hash_code index_of inner_html set_state text_content to_json value_of
abort animate append_child blur checked class_list closest concat dataset dispatch_event focus get_attribute hover
inner_text observe play prevent_default query_selector query_selector_all remove_attribute remove_child resize
remove_event_listener scroll scroll_into_view set_attribute set_timeout stop_propagation toggle unshift
as_bytes as_mut as_ref as_slice as_str into_inner into_iter is_none is_some iter_mut to_owned to_vec try_from
"""
_BUILT_IN = {name for each in (builtins, str, bytes, int, float, list, dict, set) for name in dir(each)}
_COMMON = {name.replace("_", "").lower() for name in (*_WORDS.split(), *_BUILT_IN)}
_SHORTEST = 4


def is_common(name: str) -> bool:
    """Whatever its case: `toString` is as common as `to_string`."""
    plain = name.replace("_", "").lower()
    return len(plain) < _SHORTEST or plain in _COMMON


def is_compound(name: str) -> bool:
    return "_" in name.strip("_") or not (name[1:].islower() or name.isupper())
