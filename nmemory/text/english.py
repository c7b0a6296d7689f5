"""Lists English words: which are grammar, how common the others are, and which are akin.

A store of five notes cannot tell "use" from "alembic" by counting, so these lists do. Words are
folded, as `words` gives them. They decide which notes are compared for conflicts, so a change
to the function, everyday or irregular words must raise `store.schema.INDEX_VERSION`.
"""

from functools import cache
from typing import Literal

from nmemory.text.words import stem, stem_all

Commonness = Literal["everyday", "familiar", "rare"]

_GRAMMAR = """
    a about above across after again against ago all almost along already also although always am
    among an and another any anybody anyhow anymore anyone anything anyway anywhere are aren around
    as at be because been before behind being below beside besides between beyond both but by can
    cannot cant could couldn did didn didnt do does doesn doesnt doing don done dont down during
    each eg either else enough etc even ever every everybody everyone everything few for from had
    hadn has hasn have haven having he her here hers herself him himself his how however i ie if im
    in inside instead into is isn isnt it its itself ive just least less ll many may maybe me might
    mine more most much must my myself neither never no nobody none nor not nothing now of off often
    on once one ones only onto or other others otherwise our ours ourselves out over own per perhaps
    quite rather re really s same several shall she should shouldn since so some somebody somehow
    someone something sometimes somewhere still such t than that thats the their theirs them
    themselves then there therefore these they this those though through throughout thus till to too
    toward towards under unless until up upon us ve very via was wasn we were weren what whatever
    whats when whenever where whereas wherever whether which whichever while who whoever whom whose
    why will with within without wont would wouldn yet you your yours yourself
"""
# The manners of a request: how one asks, not what one asks about.
_MANNERS = """
    able actually alright anyways apparently appreciate basically btw certain cheers curious
    currently dear exactly explain folks fyi gonna guess hello hey hi hmm honestly kind kinda kindly
    kinds let lets like likely oh ok okay particular please pls possible possibly probably remind
    simply sorry stuff suppose supposed sure tell thank thanks thing things told um wanna want
    wanted wants way ways well wonder wondered wondering yeah yes
"""
FUNCTION_WORDS = frozenset(f"{_GRAMMAR}{_MANNERS}".split())

# A question and its answer swap these freely for one another.
_EVERYDAY = """
    accord achieve activity add advice affect afternoon agree allow amount answer appear apply
    approach area ask aspect attend automatic available avoid away back bad base become begin
    believe best better big bit bring call care case cause change check choice choose close come
    common complete consider contain continue convention correct create current day deal decide
    describe detail determine different difficult direct discuss early easy effect end enjoy entire
    event example exist expect experience express face fact fall far favorite favourite feel find
    fine finish first focus follow forget form full general get give go goal good got great handle
    happen hard hear help high hold hope idea impact important include influence information inspire
    intend interest involve issue item keep know land large last late latest learn leave level life
    little live long look lot love low main make manage matter mean meet mention method mind moment
    month morning move multiple name near need new next nice normal number obtain offer old open
    opinion option order part participate past people perform person pick piece place plan point
    prefer present pretty previous problem process proper provide purpose pursue put question quick
    reach reaction read ready real reason recall receive recent recommend regard relate remember
    require result right rule run say see seem select set settle share short show side similar
    simple single situation small solution solve sort special specific spend start state stay step
    stop subject suggest support take talk term think time today together tool topic try turn two
    type understand use useful usual various view visit wait week whole wish work world wrong year
"""
# Any of these may be the subject, but a rarer word beside it more likely is.
_FAMILIAR = """
    accept access account act action active actual addition address advance afraid age ahead aim air
    alone alternative amaze annoy apart appropriate argue arrive art article assume attempt
    attention average aware balance basic beautiful behave behavior behaviour belong benefit black
    block blue board body book bother bottom box break brief brother build business busy button buy
    car career carry catch center central challenge chance character child city claim class clean
    clear click club collect color combine comfortable comment community company compare computer
    concern condition confirm confuse connect content context control cool copy cost count country
    couple course cover crazy cross culture cut daily dark data date dead death decision deep define
    degree depend design develop development die difference direction disappear discover display
    document door double doubt draw dream drive drop due eat edit education effective efficient
    effort element empty encounter encourage energy engage ensure enter equal essential establish
    evening eventually evidence excite exercise extra eye fail fair family famous fast father
    feature field fight figure file fill final fit five fix food force forward four free frequent
    friend front fun function future gain game generate girl glad green ground group grow guy half
    hand hang happy hate head health heart heavy hide history hit home hot hour house huge human
    ignore imagine immediately improve increase indicate individual initial instance internet
    introduce job join jump key kid lack language lead left letter lie light limit line link list
    listen local location lose maintain major man manual mark market match maximum measure media
    member message middle minute miss model modern money mother motivate music national natural
    necessary negative news night note notice object occur office official online operate
    opportunity organize original outside overall page paper parent party pass pay perfect period
    permanent personal phone photo picture play player popular position positive post potential
    power practice prepare press prevent price primary prior private procedure produce product
    professional program progress project promise protect prove public pull push quality raise range
    rate react realize record red reduce refer reflect regular relationship release relevant remain
    remove repeat replace report represent request research resource respect respond response rest
    return review rid rise risk road role room round safe save school screen search second section
    send sense separate series serious serve service shape sign significant site six size skill slow
    social software son soon sound source space speak stand standard status story strange strategy
    street strong structure struggle student study style success suitable summer surprise switch
    system table task teach team technique technology test text third three throw tip top total
    touch town track train travel treat trick trip trouble true trust typical unique upcoming update
    user value version voice walk wall watch water weekend weird welcome white wide wife win window
    woman word worry worth write yesterday young
"""

# Any task in any repository may have these, so in a task they say little about which note it needs.
_ROUTINE = """
    branch bug class code comment diff duplicate error file fix folder function helper import line
    list loop message module pass pull push refactor remove rename replace request return script
    string test today unit unused update user value variable write
"""

# Forms of one word that no stemmer joins, a group between commas.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, die dead death, draw drew drawn,
    drive drove driven, eat ate eaten, fail failure, feel felt, find found, fly flew flown,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    index indices, keep kept, know knew known, lose lost, make made, matrix matrices, mean meant,
    meet met, override overrode overridden, overwrite overwrote overwritten, pay paid,
    rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold,
    send sent, show shown, speak spoke spoken, spend spent, take took taken, teach taught,
    think thought, throw threw thrown, win won, write wrote written
"""
# Words that people use for one another when they write about software.
_SYNONYMS = """
    add append insert, allow permit, app application, arg argument param parameter, array list,
    auth authentication login signin, begin start launch, bool boolean, bug defect fault,
    cert certificate, change modify edit alter, char character,
    check verify validate, choose pick select, cmd command, col column,
    config configuration settings, copy duplicate clone, create make generate,
    db database, delete remove erase purge, dep dependency, dev development, dict dictionary,
    dir directory folder, disable deactivate, display show print, doc document documentation,
    email mail, enable activate, env environment, error exception failure, execute run,
    fast quick, fetch get retrieve, find search locate, fix repair, func function,
    image img picture photo pic, info information, init initialize, int integer, js javascript,
    k8s kubernetes, len length size, lib library package, max maximum largest,
    merge combine concatenate, message msg, min minimum smallest, num number, obj object,
    password passphrase, postgres postgresql, prod production, repo repository, reply response,
    save store keep, spec specification, split separate, stop halt terminate kill, str string,
    temp tmp temporary, ts typescript, update upgrade, url link, var variable
"""


def commonness(word: str, *, in_a_task: bool = False) -> Commonness:
    """Classify an English word as everyday, familiar or rare. In a task, "fix" is everyday."""
    if in_a_task and stems_of(word)[0] in _groups(_ROUTINE):
        return "everyday"
    found = _commonness().get(stems_of(word)[0], "rare")
    # "Manager" shares its stem with "manage", but names a thing.
    is_noun = word.removesuffix("s").endswith(("er", "or", "ment", "tion"))
    if found == "everyday" and is_noun and word.removesuffix("s") not in _EVERYDAY.split():
        return "familiar"
    return found


def stems_of(word: str) -> tuple[str, ...]:
    """Return the stems that a word's forms have: one, or several if it is irregular."""
    own = stem(word)
    return _groups(_IRREGULAR).get(own, (own,))


def synonym_stems(word: str) -> list[str]:
    """Return the stems of a word's synonyms in programming, such as "folder" for "directory"."""
    own = stems_of(word)[0]
    return [other for other in _groups(_SYNONYMS).get(own, ()) if other != own]


@cache
def _commonness() -> dict[str, Commonness]:
    known: dict[str, Commonness] = dict.fromkeys(stem_all(_FAMILIAR.split()), "familiar")
    known.update(dict.fromkeys(stem_all(_EVERYDAY.split()), "everyday"))
    return known


@cache
def _groups(text: str) -> dict[str, tuple[str, ...]]:
    groups = (tuple(dict.fromkeys(stem_all(group.split()))) for group in text.split(","))
    return {member: group for group in groups for member in group}
