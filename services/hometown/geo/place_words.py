"""How people write of places, beyond what GeoNames lists."""

NICKNAMES = {
    "nyc": "new york city",
    "new york": "new york city",
    "la": "los angeles",
    "sf": "san francisco",
    "san fran": "san francisco",
    "washington dc": "washington",
    "dc": "washington",
    "philly": "philadelphia",
    "atl": "atlanta",
    "nola": "new orleans",
    "vegas": "las vegas",
    "chi town": "chicago",
    "okc": "oklahoma city",
    "slc": "salt lake city",
    "pdx": "portland",
    "atx": "austin",
    "htx": "houston",
    "cdmx": "mexico city",
    "bronx": "the bronx",
}

TOWNS_BEFORE_STATES = frozenset(["new york", "dc", "東京都"])

NOT_PLACES = frozenset(
    [
        *("earth", "moon", "mars", "venus", "jupiter", "mercury", "saturn", "pluto", "world"),
        *("paradise", "heaven", "hell", "eden", "utopia", "atlantis", "gotham", "gotham city"),
        *("metropolis", "oz", "emerald city", "zion", "babylon", "sin city", "valhalla", "sparta"),
        *("home", "here", "there", "nowhere", "somewhere", "everywhere", "online", "mobile"),
        *("africa", "america", "asia", "europe", "europa", "oceania", "midlands", "bay", "island"),
        *("nice", "reading", "split", "surprise", "enterprise", "independence", "union", "best"),
        *("normal", "hope", "liberty", "paramount", "sunrise", "university", "man", "van", "bar"),
        *("surrey", "norfolk", "suffolk", "somerset", "cumberland"),
    ]
)
"""Alone, these are jokes, plain words or counties more often than towns."""

FILLERS = frozenset(
    [
        *("in", "near", "the", "of", "based", "living", "live", "i", "and", "beautiful", "sunny"),
        *("greater", "downtown", "central", "metro", "area", "bay area", "city"),
        *("north", "south", "east", "west", "在住", "市", "区", "市内"),
    ]
)

COUNTRY_NAMES = {
    "US": "america, united states of america, estados unidos, eua",
    "GB": "uk, great britain, britain",
    "JP": "日本",
    "CN": "中国",
    "KR": "korea, 대한민국",
    "DE": "deutschland",
    "ES": "espana",
    "IT": "italia",
    "BR": "brasil",
    "NL": "netherlands, nederland, holland",
    "BE": "belgique, belgie",
    "CH": "schweiz, suisse",
    "AT": "osterreich",
    "SE": "sverige",
    "NO": "norge",
    "DK": "danmark",
    "FI": "suomi",
    "PL": "polska",
    "CZ": "czech republic",
    "TR": "turkey, turkiye",
    "RU": "россия",
    "AE": "uae",
}

STATE_NAMES = {
    "CA": "ab alberta, bc british columbia, mb manitoba, nb new brunswick, ns nova scotia, "
    "nl newfoundland and labrador, on ontario, pe prince edward island, qc quebec, sk saskatchewan",
    "AU": "nsw new south wales, vic victoria, qld queensland, wa western australia, tas tasmania, "
    "sa south australia, nt northern territory, act australian capital territory",
    "BR": "sp sao paulo, rj rio de janeiro, mg minas gerais, rs rio grande do sul, pr parana, "
    "ba bahia, sc santa catarina, pe pernambuco, ce ceara, go goias, pa para, am amazonas, "
    "df federal district, es espirito santo, rn rio grande do norte, pb paraiba, ma maranhao",
    "JP": "北海道 hokkaido, 青森県 aomori, 岩手県 iwate, 宮城県 miyagi, 秋田県 akita, "
    "山形県 yamagata, 福島県 fukushima, 茨城県 ibaraki, 栃木県 tochigi, 群馬県 gunma, "
    "埼玉県 saitama, 千葉県 chiba, 東京都 tokyo, 神奈川県 kanagawa, 新潟県 niigata, "
    "富山県 toyama, 石川県 ishikawa, 福井県 fukui, 山梨県 yamanashi, 長野県 nagano, 岐阜県 gifu, "
    "静岡県 shizuoka, 愛知県 aichi, 三重県 mie, 滋賀県 shiga, 京都府 kyoto, 大阪府 osaka, "
    "兵庫県 hyogo, 奈良県 nara, 和歌山県 wakayama, 鳥取県 tottori, 島根県 shimane, "
    "岡山県 okayama, 広島県 hiroshima, 山口県 yamaguchi, 徳島県 tokushima, 香川県 kagawa, "
    "愛媛県 ehime, 高知県 kochi, 福岡県 fukuoka, 佐賀県 saga, 長崎県 nagasaki, 熊本県 kumamoto, "
    "大分県 oita, 宮崎県 miyazaki, 鹿児島県 kagoshima, 沖縄県 okinawa",
}
"""By country: a short or native name, then the gazetteer's."""
