"""What people call places, beyond what GeoNames and CLDR list. Commas part the names."""

TOWNS = {
    "US": {
        "New York City": "nyc, new york, ny, new yorker, bronx, bklyn, nueva york",
        "Los Angeles": "la, angeleno, dtla",
        "San Francisco": "sf, san fran",
        "Washington": "washington dc, dc, dmv",
        "Philadelphia": "philly",
        "Atlanta": "atl, hotlanta",
        "New Orleans": "nola",
        "Las Vegas": "vegas",
        "Chicago": "chi town, chicagoland, chicagoan",
        "Oklahoma City": "okc",
        "Salt Lake City": "slc",
        "Portland": "pdx",
        "Austin": "atx",
        "Houston": "htx, h town, houstonian",
        "Dallas": "dfw, dtx",
        "San Antonio": "satx",
        "Kansas City": "kc, kcmo",
        "St. Louis": "stl",
        "Minneapolis": "twin cities, mpls",
        "Richmond": "rva",
        "Pittsburgh": "pgh",
        "Cincinnati": "cincy",
        "Indianapolis": "indy",
        "Baltimore": "bmore",
        "Jacksonville": "jax",
        "Boston": "bostonian",
        "Tampa": "tampa bay",
        "San Jose": "silicon valley",
        "Norfolk": "hampton roads",
        "Honolulu": "oahu",
    },
    "GB": {
        "London": "ldn, londoner, greater london, east london, middlesex",
        "Birmingham": "brum, brummie",
        "Manchester": "mcr, mancunian",
        "Liverpool": "scouser",
        "Newcastle upon Tyne": "newcastle, geordie, tyneside",
        "Kingston upon Hull": "hull",
        "Stoke-on-Trent": "stoke",
        "Middlesbrough": "teesside",
        "Glasgow": "glaswegian",
    },
    "CA": {"Toronto": "gta, the 6ix, torontonian", "Montréal": "mtl"},
    "MX": {"Mexico City": "cdmx, mexico df, df", "Guadalajara": "gdl", "Monterrey": "mty"},
    "AR": {"Buenos Aires": "caba, bs as, capital federal"},
    "BR": {"São Paulo": "sampa", "Rio de Janeiro": "rio, carioca", "Belo Horizonte": "bh"},
    "ES": {"Barcelona": "bcn"},
    "ZA": {"Johannesburg": "joburg, jozi, jhb"},
    "MY": {"Kuala Lumpur": "kl"},
    "PH": {"Manila": "metro manila, mnl", "Quezon City": "qc"},
    "ID": {"Jakarta": "jkt", "Yogyakarta": "jogja", "Bandung": "bdg", "Surabaya": "sby"},
    "IN": {"Mumbai": "mumbaikar", "Delhi": "delhi ncr", "Bengaluru": "bangalore"},
    "TH": {"Bangkok": "bkk, กทม, กรุงเทพ"},
    "RU": {"Saint Petersburg": "спб, питер", "Moscow": "мск"},
    "JP": {"Tokyo": "都内"},
}
"""By country, and the gazetteer's name of its largest such town."""

AREAS = {
    "US": "america, usa, american, eua, eeuu, murica",
    "GB": "uk, british, brit",
    "CA": "canadian",
    "AU": "aussie, australian",
    "NZ": "kiwi, nz, aotearoa",
    "IE": "irish, eire",
    "IN": "indian, bharat",
    "PH": "filipino, filipina, pinoy, pinay, ph, pilipinas",
    "MY": "malaysian",
    "NG": "nigerian, naija",
    "KE": "kenyan",
    "PK": "pakistani",
    "ZA": "south african, rsa, mzansi",
    "NL": "holland, netherlands",
    "NO": "norge",
    "DK": "danmark",
    "FI": "suomi",
    "HU": "magyarország",
    "ID": "ina, indonesian",
    "AR": "argentino",
    "BR": "brasileiro, brasileira, brazilian",
    "MX": "mexicano, mexicana",
    "VE": "vzla, venezolano, venezolana",
    "CO": "colombiano, colombiana",
    "CL": "chileno, chilena",
    "ES-IB": "mallorca, majorca, menorca",
    "ES-CN": "tenerife, gran canaria, lanzarote",
    "KR": "korea, 한국",
    "PS": "palestine, فلسطين",
    "CZ": "czech republic",
    "TR": "turkey",
    "AE": "uae, الإمارات",
    "SA": "ksa, saudi, السعودية",
    "GB-SCT": "scottish",
    "GB-WLS": "welsh",
    "US-CA": "cali, californian",
    "US-TX": "texan",
    "US-FL": "floridian",
    "US-NJ": "jersey",
    "US-NY": "central new york, western new york, upstate new york, upstate ny, new york state",
    "US-WA": "washington state",
    "US-MI": "michigander",
    "US-MN": "minnesotan",
    "US-IN": "hoosier",
    "US-AL": "bama",
    "US-WA US-OR": "pnw, pacific northwest",
    "US-MA US-CT US-RI US-NH US-VT US-ME": "new england",
    "US-IL US-OH US-MI US-IN US-WI US-MN US-IA US-MO": "midwest",
    "06075 06001 06085 06081 06013 06041": "bay area, sf bay area, san francisco bay area, norcal, "
    "northern california",
    "06037 06059 06073 06065 06071 06111": "socal, southern california",
    "06065 06071": "inland empire",
    "06059": "oc",
    "36059 36103": "long island",
    "12086 12011 12099": "south florida, soflo",
    "51059 51013 51107 51153": "northern virginia",
    "JP-13 JP-14 JP-11 JP-12": "関東, 首都圏, kanto",
    "JP-27 JP-28 JP-26 JP-29": "関西, 近畿, kansai",
    "JP-40 JP-43 JP-46 JP-42 JP-44 JP-45 JP-41": "九州, kyushu",
    "JP-04 JP-07 JP-02 JP-03 JP-06 JP-05": "東北",
    "GB-LDS GB-SHF GB-BRD GB-NYK GB-KIR GB-WKF GB-ERY GB-DNC GB-ROT GB-KHL GB-BNS GB-CLD GB-YOR": (
        "yorkshire, yorks, yorkshire and the humber, yorkshireman"
    ),
    "GB-LDS GB-BRD GB-KIR GB-WKF GB-CLD": "west yorkshire, west yorks",
    "GB-SHF GB-DNC GB-ROT GB-BNS": "south yorkshire, south yorks",
    "GB-MAN GB-SLF GB-BOL GB-BUR GB-OLD GB-RCH GB-SKP GB-TAM GB-TRF GB-WGN": "greater manchester",
    "GB-LIV GB-WRL GB-SFT GB-KWL GB-SHN": "merseyside",
    "GB-CHE GB-CHW GB-WRT GB-HAL": "cheshire",
    "GB-NET GB-SND GB-GAT GB-NTY GB-STY": "tyne and wear",
    "GB-BIR GB-COV GB-WLV GB-DUD GB-SAW GB-WLL GB-SOL": "west midlands, west mids",
    "GB-WLV GB-DUD GB-SAW GB-WLL": "black country",
    "GB-NGM GB-NTT GB-LCE GB-LEC GB-DER GB-DBY GB-LIN": "east midlands, east mids",
    "GB-BIR GB-COV GB-STS GB-WAR GB-WOR GB-NGM GB-NTT GB-LCE GB-LEC GB-DBY": "midlands",
    "GB-MAN GB-LIV GB-LAN GB-CHE GB-CHW GB-CMA GB-SKP GB-WGN": "north west england, nw england",
    "GB-NET GB-SND GB-DUR GB-NBL GB-GAT GB-MDB": "north east england, ne england",
    "GB-BST GB-DEV GB-CON GB-SOM GB-DOR GB-WIL GB-GLS GB-PLY": "south west england, sw england, "
    "west country",
    "GB-KEN GB-SRY GB-HAM GB-WSX GB-ESX GB-OXF GB-BKM GB-BNH": "south east england, se england",
    "GB-NFK GB-SFK GB-CAM": "east anglia, east of england",
    "GB-CRF GB-SWA GB-NWP GB-RCT GB-CAY GB-BGE": "south wales",
    "GB-WRX GB-FLN GB-CWY GB-GWN GB-DEN": "north wales",
    "GB-WSX GB-ESX GB-BNH": "sussex",
    "GB-RDG GB-WBK GB-WOK GB-WNM GB-SLG GB-BRC": "berkshire, berks",
    "GB-BDF GB-CBF GB-LUT": "bedfordshire",
    "GB-NNH GB-WNH": "northamptonshire, northants",
    "GB-CMA": "lake district",
    "GB-DBY": "peak district",
    "GB-GLS": "cotswolds, glos",
    "GB-HRT": "herts",
    "GB-HAM": "hants",
    "GB-BKM": "bucks",
    "GB-OXF": "oxon",
    "GB-CAM": "cambs",
    "GB-NTT": "notts",
    "GB-LAN": "lancs",
    "GB-LIN": "lincs",
    "GB-LEC": "leics",
    "GB-STS": "staffs",
    "GB-WOR": "worcs",
    "GB-WIL": "wilts",
}
"""By the codes of the countries, states or counties where most of such an area's people live."""

STATE_ABBREVIATIONS = {
    **{"calif": "US-CA", "tex": "US-TX", "fla": "US-FL", "mass": "US-MA", "penn": "US-PA"},
    **{"mich": "US-MI", "conn": "US-CT", "tenn": "US-TN", "minn": "US-MN", "wisc": "US-WI"},
    **{"ill": "US-IL", "ariz": "US-AZ", "colo": "US-CO", "okla": "US-OK", "ont": "CA-ON"},
}

SHARED = ("east london",)
"""Nicknames that are also a city's own name, and so settle nothing."""

IN_HASHTAGS = "nyc, atl, atx, pdx, dfw, okc, usa, ohio, utah, iowa, nola, cdmx"
"""The short names that are looked for inside longer hashtags."""

ALSO_WORDS = "us, ok, hi, oh, pa, ma, mi, co, id, al, mo, jersey, kiwi"
"""Their places are so large that frequency does not show them to be ordinary words too."""

COUNTRIES_WITH_STATE_CODES = ("US", "CA", "AU", "BR", "IN", "MX")
"""Here people write a state as the end of its ISO code."""

NOT_PLACES = (
    "earth, moon, mars, venus, jupiter, mercury, saturn, pluto, neptune, world, global, worldwide, "
    "paradise, heaven, hell, eden, utopia, atlantis, gotham, metropolis, oz, zion, babylon, "
    "sin city, valhalla, sparta, narnia, hogwarts, wonderland, neverland, mordor, wakanda, asgard, "
    "home, here, there, nowhere, somewhere, everywhere, online, internet, twitter, space, "
    "africa, asia, europe, europa, eu, oceania, bay, island, male, gay, batman, san, sale, he, "
    "she, covid, corona, delta, moderna, mundo, tierra, terra, marte, luna, lua, republic, thames, "
    "capital, rainbow"
)
"""Alone, these are jokes or plain words, whatever a town on the map is called."""
